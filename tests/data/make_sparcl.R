# Makes sparcl_table.csv and sparcl_results.csv. Run in this folder, with sparcl 1.0.4.
set.seed(1)
x <- matrix(rnorm(90 * 120), 90)
x[, 1:18] <- x[, 1:18] + 1.1 * outer(1:90 %% 3, 1:18 %% 3, "==")
x <- round(x, 2)
write.table(x, "sparcl_table.csv", sep = ",", row.names = FALSE, col.names = FALSE)

results <- NULL
for (k in 2:4) for (bound in c(1.2, 2, 3.5, 6, 10)) {
  fit <- sparcl::KMeansSparseCluster(x, K = k, wbounds = bound, silent = TRUE)[[1]]
  objective <- sum(fit$ws * fit$wcss$bcss.perfeature)
  # sparcl finds its threshold by bisection, and so can overshoot the bound a little.
  results <- rbind(results, data.frame(k, bound = max(bound, sum(fit$ws)), objective))
}
write.csv(results, "sparcl_results.csv", row.names = FALSE, quote = FALSE)
