# Jobs of the R peers. Each returns its seconds, then its answer.
arguments <- commandArgs(trailingOnly = TRUE)
input <- function(name) {
  as.matrix(read.table(file.path(arguments[2], paste0(name, ".txt")), na.strings = "nan"))
}

sparse_kmeans <- function() {
  x <- input("X")
  set.seed(0)
  seconds <- system.time(
    fit <- sparcl::KMeansSparseCluster(x, K = input("k")[1], wbounds = input("bound")[1], silent = TRUE)[[1]]
  )[["elapsed"]]
  c(seconds, fit$Cs)
}

write(get(arguments[1])(), file.path(arguments[2], "answer"), ncolumns = 1)
