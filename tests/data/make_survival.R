# Makes survival_results.csv. Run in this folder, with survival 3.8 and coin 1.4-3.
library(survival)
library(coin)
d <- read.csv(xzfile("../../skhetero/datasets/data/rotterdam_gbsg.csv.xz"))
d$size <- factor(d$size, c("<=20", "20-50", ">50"))
d$y <- Surv(d$rfs_days, d$rfs_event)
results <- NULL
keep <- function(name, value) results <<- rbind(results, data.frame(name, value = as.numeric(value)))
report <- function(name, fit, k) {
  keep(paste(name, "ratio"), exp(coef(fit))[1:k])
  keep(paste(name, "lower"), exp(confint(fit))[1:k, 1])
  keep(paste(name, "pvalue"), summary(fit)$coefficients[1:k, 5])
  keep(paste(name, "ph"), cox.zph(fit, terms = FALSE)$table[1:k, "p"])
}
report("size crude", coxph(y ~ size + strata(cohort), d), 2)
report("size pooled", coxph(y ~ size, d), 2)
report("size adjusted", coxph(y ~ size + age + nodes + factor(grade) + strata(cohort), d), 2)
keep("size logrank", survdiff(y ~ size + strata(cohort), d)$pvalue)
keep("size pooled logrank", survdiff(y ~ size, d)$pvalue)
curves <- summary(survfit(y ~ size, d, conf.type = "log-log"), times = 2000)
keep("survival at 2000", curves$surv)
keep("lower at 2000", curves$lower)
keep("at risk at 2000", curves$n.risk)
for (level in levels(d$size)) {
  own <- d[d$size == level, ]
  report("therapy crude", coxph(y ~ hormone_therapy + strata(cohort), own), 1)
  report("therapy adjusted", coxph(y ~ hormone_therapy + age + nodes + strata(cohort), own), 1)
}
keep("therapy logrank", survdiff(y ~ hormone_therapy + strata(cohort, size), d)$pvalue)
apart <- coxph(y ~ hormone_therapy + size + age + nodes + strata(cohort), d)
keep("interaction", anova(apart, update(apart, ~ . + hormone_therapy:size))[2, 4])

# Log-rank scores within cohorts, among the patients who have both features.
by_cohort <- function(x, f) unsplit(lapply(split(x, d$cohort), f), d$cohort)
d$score <- by_cohort(d[c("rfs_days", "rfs_event")], function(x) data.frame(
  s = logrank_trafo(Surv(x$rfs_days, x$rfs_event)), row.names = rownames(x)
))$s
d$rank <- by_cohort(d$pgr, function(x) rank(x) / (length(x) + 1))
d$block <- factor(d$cohort)
keep("coin binary", statistic(independence_test(score ~ menopause | block, d)))
keep("coin numeric", statistic(independence_test(score ~ rank | block, d)))
keep("coin nominal", statistic(independence_test(score ~ size | block, d, teststat = "quadratic")))
write.csv(results, "survival_results.csv", row.names = FALSE, quote = FALSE)
