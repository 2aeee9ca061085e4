# Makes limma_table.csv and limma_results.csv. Run from this folder; limma 3.54.1.
library(limma)
set.seed(1)
table <- data.frame(cohort = rep(c("a", "b"), c(14, 16)), two = rep(c(0, 0, 1), 10),
                    three = rep(0:2, each = 2, length.out = 30))
values <- round(matrix(rnorm(40 * 30), 40) * exp(rnorm(40, sd = 0.4)), 3)
values[1:5, table$two == 1] <- 3 * values[1:5, table$two == 1]
values[sample(length(values), 40)] <- NA

from_mean <- function(x) {
  n <- sum(!is.na(x))
  abs(x - mean(x, na.rm = TRUE)) * sqrt(n / (n - 1))
}
from_median <- function(x) {
  d <- abs(x - median(x, na.rm = TRUE))
  nearest <- order(d)
  if (sum(!is.na(x)) %% 2 == 0) d[nearest[2]] <- d[nearest[2]] * sqrt(2)
  d[nearest[1]] <- NA
  d
}
results <- NULL
for (center in c("mean", "median")) for (target in c("two", "three")) {
  class <- factor(table[[target]])
  deviate <- get(paste0("from_", center))
  deviations <- t(apply(values, 1, function(x) ave(x, table$cohort, class, FUN = deviate)))
  design <- model.matrix(~ table$cohort + class)
  fit <- eBayes(lmFit(deviations, design))
  # With gaps limma's own F is approximate, so its variances divide anova's mean square.
  square <- apply(deviations, 1, function(d) anova(lm(d ~ table$cohort + class))[2, 3])
  f <- if (target == "two") fit$t[, 3]^2 else square / fit$s2.post
  p <- if (target == "two") fit$p.value[, 3] else pf(f, 2, fit$df.total, lower.tail = FALSE)
  results <- rbind(results, data.frame(center, target, f, p, prior_df = fit$df.prior,
                                       prior_variance = fit$s2.prior))
}
write.csv(cbind(table, round(t(values), 3)), "limma_table.csv", row.names = FALSE)
write.csv(results, "limma_results.csv", row.names = FALSE)
