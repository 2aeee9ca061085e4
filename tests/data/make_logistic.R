# Makes logistic_table.csv, glm_results.csv and clogit_results.csv. Run from this folder.
library(survival)
set.seed(2)
n <- 360
d <- data.frame(cohort = rep(c("a", "b", "c"), each = n / 3), s1 = rbinom(n, 2, 0.4),
                s2 = rbinom(n, 2, 0.35), s3 = rbinom(n, 2, 0.45), rare = rbinom(n, 2, 0.1),
                age = round(rnorm(n, 50, 10), 1), site = sample(c("x", "y", "z"), n, TRUE))
risk <- with(d, 0.6 * s1 * s2 + 0.03 * (age - 50) + (cohort == "b")) + rlogis(n)
d$y <- as.integer(risk > 0.8)
d$pairs <- (1:n - 1) %/% 2
d$fours <- (1:n - 1) %/% 4
d$twelves <- (1:n - 1) %/% 12
d$y_pairs <- ave(risk, d$pairs, FUN = function(r) r == max(r))
d$y_fours <- ave(risk, d$fours, FUN = function(r) r == max(r))
d$s1[sample(n, 12)] <- NA
d$age[sample(n, 8)] <- NA
write.csv(d, "logistic_table.csv", row.names = FALSE)

tests <- NULL
for (coding in c("additive", "genotypic")) for (adjusted in c(FALSE, TRUE))
  for (pair in list(c("s1", "s2"), c("s2", "s3"), c("s1", "rare"), c("s3", "age"))) {
    terms <- ifelse(coding == "genotypic" & pair != "age", sprintf("factor(%s)", pair), pair)
    rest <- if (adjusted) "+ cohort + age + site" else ""
    fit <- function(sign) glm(as.formula(paste("y ~", terms[1], sign, terms[2], rest)),
                              binomial, d, control = glm.control(1e-13, 100))
    full <- fit("*")
    test <- anova(fit("+"), full, test = "LRT")[2, ]
    last <- if (coding == "additive") tail(coef(summary(full)), 1) else c(NA, NA)
    tests <- rbind(tests, data.frame(coding, adjusted, feature_a = pair[1], feature_b = pair[2],
      n = nobs(full), statistic = test$Deviance, df = test$Df, pvalue = test$`Pr(>Chi)`,
      coef = last[1], std_error = last[2]))
  }
write.csv(tests, "glm_results.csv", row.names = FALSE)

fits <- NULL
designs <- c(pairs = "y_pairs", fours = "y_fours", twelves = "y", cohort = "y")
for (sets in names(designs)) for (coding in c("additive", "genotypic")) {
  snps <- if (coding == "additive") "s1 + s2" else "factor(s1) + factor(s2)"
  formula <- sprintf("%s ~ %s + age + site + strata(%s)", designs[[sets]], snps, sets)
  fit <- clogit(as.formula(formula), d, method = "exact", eps = 1e-11)
  s <- summary(fit)
  fits <- rbind(fits, data.frame(sets, target = designs[[sets]], coding, coef = coef(fit),
    std_error = s$coefficients[, 3], pvalue = s$coefficients[, 5], lower = s$conf.int[, 3],
    upper = s$conf.int[, 4], null = fit$loglik[1], log_likelihood = fit$loglik[2]))
}
write.csv(fits, "clogit_results.csv", row.names = FALSE)
