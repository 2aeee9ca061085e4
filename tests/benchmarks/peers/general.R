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

gap <- function() {
  x <- input("X")
  set.seed(0)
  seconds <- system.time(
    fit <- sparcl::KMeansSparseCluster.permute(x, K = 4, nperms = 2, wbounds = input("bounds")[, 1], silent = TRUE)
  )[["elapsed"]]
  c(seconds, fit$tots)
}

# Columns 1 to 100 are numeric, and the others have levels.
resampled <- function() {
  x <- input("X")
  pairs <- input("pairs")
  null <- coin::approximate(nresample = 1000)
  seconds <- system.time(p <- apply(pairs, 1, function(pair) {
    both <- na.omit(x[, pair])
    score <- function(i) if (pair[i] <= 100) rank(both[, i]) else factor(both[, i])
    coin::pvalue(coin::independence_test(score(1) ~ score(2), teststat = "quadratic", distribution = null))
  }))[["elapsed"]]
  c(seconds, p)
}

write(get(arguments[1])(), file.path(arguments[2], "answer"), ncolumns = 1)
