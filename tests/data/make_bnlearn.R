# Scores and parameters of a given graph by bnlearn 5.1. Run in this folder.
library(bnlearn)
set.seed(1)
n <- 150
a <- rnorm(n)
b <- 2 * a + rnorm(n)
c <- 10 + rnorm(n, sd = 3)
d <- b - c + rnorm(n)
e <- d / 4 + a + rnorm(n)
numbers <- round(data.frame(a, b, c, d, e), 3)
write.csv(numbers, "bnlearn_table.csv", row.names = FALSE)
levels <- as.data.frame(Map(function(x, k) factor(floor(x / 2) %% k), numbers, c(2, 3, 4, 2, 3)))
graph <- model2network("[a][c][b|a][d|b:c][e|a:d]")
gaussian <- bn.fit(graph, numbers)
results <- c(
  bic = score(graph, levels, type = "bic"),
  bdeu_1 = score(graph, levels, type = "bde", iss = 1),
  bdeu_10 = score(graph, levels, type = "bde", iss = 10),
  log_likelihood = logLik(bn.fit(graph, levels, method = "bayes", iss = 1), levels),
  gaussian_bic = score(graph, numbers, type = "bic-g"),
  gaussian_log_likelihood = logLik(gaussian, numbers),
  e_sd = gaussian$e$sd,
  e_mean = sum(coef(gaussian$e) * c(1, 1, 2))
)
write.csv(data.frame(value = results), "bnlearn_results.csv")
