# Makes coin_table.csv and coin_results.csv. Run in this folder, with coin 1.4-3.
library(coin)
set.seed(1)
n <- 900
cohort <- factor(rep(c("a", "b", "c"), c(400, 300, 200)))
hidden <- rnorm(n)
noisy <- function() 0.35 * hidden + rnorm(n) + 0.3 * as.integer(cohort) - 0.6
table <- data.frame(
  numeric_1 = round(noisy(), 4), numeric_2 = round(exp(noisy()), 1),
  ordinal_1 = findInterval(noisy(), c(-0.5, 0.5)), ordinal_2 = findInterval(noisy(), c(-1, 0, 0.8)),
  binary_1 = findInterval(noisy(), 0), binary_2 = findInterval(noisy(), 0.3),
  nominal_1 = c("q", "p", "r")[1 + findInterval(noisy(), c(-0.4, 0.4))],
  nominal_2 = c("y", "w", "z", "x")[1 + findInterval(noisy(), c(-0.7, 0, 0.7))]
)
for (name in names(table)) table[sample(n, 70), name] <- NA
table[cohort == "c", "ordinal_2"] <- NA
write.csv(cbind(cohort, table), "coin_table.csv", row.names = FALSE, quote = FALSE)

kind <- function(name) sub("_.*", "", name)
scores <- function(x, own, other, block) {
  if (own == "nominal") return(factor(x))
  if (own == "numeric" || (own == "ordinal" && other %in% c("numeric", "nominal"))) {
    return(ave(as.numeric(x), block, FUN = function(v) rank(v) / (length(v) + 1)))
  }
  as.numeric(x)
}
results <- NULL
for (within in c(FALSE, TRUE)) for (pair in combn(names(table), 2, simplify = FALSE)) {
  shared <- complete.cases(table[pair])
  block <- factor(if (within) cohort[shared] else rep("all", sum(shared)))
  g <- scores(table[shared, pair[1]], kind(pair[1]), kind(pair[2]), block)
  h <- scores(table[shared, pair[2]], kind(pair[2]), kind(pair[1]), block)
  formula <- if (within) g ~ h | block else g ~ h
  test <- independence_test(formula, teststat = "quadratic")
  log_p <- pchisq(statistic(test), test@statistic@df, lower.tail = FALSE, log.p = TRUE)
  results <- rbind(results, data.frame(within, feature_a = pair[1], feature_b = pair[2], n = sum(shared), log_p))
}
write.csv(results, "coin_results.csv", row.names = FALSE, quote = FALSE)
