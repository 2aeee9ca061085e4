# bnlearn's tabu search. It returns its seconds, then a matrix of arcs, parent by child.
arguments <- commandArgs(trailingOnly = TRUE)
input <- function(name) read.table(file.path(arguments[2], paste0(name, ".txt")))

tabu <- function() {
  x <- input("X")
  x[] <- lapply(x, if (input("discrete")[1, 1] == 1) factor else as.numeric)
  seconds <- system.time(graph <- bnlearn::tabu(x))[["elapsed"]]
  c(seconds, t(bnlearn::amat(graph)))
}

write(get(arguments[1])(), file.path(arguments[2], "answer"), ncolumns = 1)
