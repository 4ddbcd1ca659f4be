# Linear models and t tests on R's own data sets.
source("cases.R")
suppressMessages({ library(splines); library(emmeans); library(car); library(sandwich) })
emm_options(cov.keep = character(), msg.interaction = FALSE, msg.nesting = FALSE)

sets <- list(
  mtcars = mtcars, warpbreaks = warpbreaks, ToothGrowth = ToothGrowth, npk = npk, airquality = airquality, iris = iris, cars = cars,
  trees = trees, chickwts = chickwts, PlantGrowth = PlantGrowth, swiss = swiss, longley = longley, sleep = sleep, women = women, CO2 = CO2,
  unbalanced = warpbreaks[-c(1:4, 20, 33:37, 50), ], empty = subset(warpbreaks, !(wool == "B" & tension == "L")),
  states = data.frame(state.x77, region = state.region, division = state.division, check.names = FALSE),
  unused = transform(iris, Sepal.Width = ifelse(Species == "setosa", NA, Sepal.Width))
)
for (name in names(sets)) write_tsv(as.data.frame(sets[[name]]), paste0(name, ".tsv"))
data_of <- function(name) read_tsv(paste0(name, ".tsv"))
estimates <- function(estimate, error, df) {
  half <- qt(0.975, df) * error
  data.frame(estimate, std_error = error, statistic = estimate / error, p_value = 2 * pt(-abs(estimate / error), df), conf_low = estimate - half, conf_high = estimate + half, row.names = NULL)
}
anova_rows <- function(table) {
  column <- function(pattern) table[[grep(pattern, names(table))[1]]]
  rows <- data.frame(term = trimws(rownames(table)), df = table$Df, statistic = column("^F"), p_value = column("^Pr"))
  if ("Sum Sq" %in% names(table)) rows$sum_sq <- ifelse(table$Df == 0, 0, table[["Sum Sq"]])
  rows
}

model <- function(name, formula, weights = NULL, coding = "treatment", errors = NULL, flags = NULL, edit = identity, tolerance = 1e-9) {
  data <- edit(data_of(name))
  fit_with <- function(coding) {
    old <- options(contrasts = rep(paste0("contr.", coding), 2)); on.exit(options(old))
    do.call(lm, list(as.formula(formula), data, weights = if (!is.null(weights)) data[[weights]]))
  }
  covariance_of <- function(fit) if (is.null(errors)) vcov(fit) else vcovHC(fit, type = toupper(errors))
  arguments <- c("lm", paste0(name, ".tsv"), formula, flags, if (!is.null(weights)) c("--weights", weights), if (coding != "treatment") c("--coding", coding), if (!is.null(errors)) c("--errors", errors))
  fit <- fit_with(coding)
  list(fit = fit, data = data, fit_with = fit_with, covariance_of = covariance_of, robust = !is.null(errors), arguments = arguments, tolerance = tolerance)
}

# The summary and every type of ANOVA that is defined.
whole <- function(...) with(model(...), {
  s <- summary(fit)
  covariance <- covariance_of(fit)
  json <- list(n = nobs(fit), df_residual = fit$df.residual, sigma = s$sigma, covariance = unname(covariance),
    coefficients = cbind(name = names(coef(fit)), estimates(coef(fit), sqrt(diag(covariance)), fit$df.residual)))
  # R 4.2 counts the offset as explained.
  if (is.null(fit$offset)) json <- c(json, r_squared = s$r.squared, adj_r_squared = s$adj.r.squared)
  if (is.null(fit$offset) && !robust && !is.null(s$fstatistic)) json$f_test <- list(statistic = s$fstatistic[[1]], df = s$fstatistic[[2]])
  add_case(c(arguments, if (!robust) c("--anova", "1")), c(json, if (!robust) list(anova = anova_rows(anova(fit)))), tolerance = tolerance)
  if (length(labels(terms(fit))) < 2 || !attr(terms(fit), "intercept")) return(invisible())
  by_type <- function(fit, type) anova_rows(suppressMessages(if (robust) Anova(fit, type = type, vcov. = covariance_of(fit)) else Anova(fit, type = type)))
  add_case(c(arguments, "--anova", "2"), list(anova = by_type(fit, 2)), tolerance = tolerance)
  if (!anyNA(coef(fit))) add_case(c(arguments, "--anova", "3"), list(anova = by_type(fit_with("sum"), 3)), tolerance = tolerance)
})

for (formula in c(
  "mpg ~ wt", "mpg ~ 1", "mpg ~ wt + hp", "mpg ~ wt * hp", "mpg ~ 0 + wt", "mpg ~ wt + hp - 1", "mpg ~ .", "mpg ~ . - disp - carb", "mpg ~ (wt + hp + qsec)^2",
  "mpg ~ (wt + drat + am)^3 - wt:drat:am", "mpg ~ wt:hp + qsec", "mpg ~ factor(cyl)", "mpg ~ factor(cyl) * wt", "mpg ~ factor(cyl):wt", "mpg ~ factor(cyl)/wt",
  "mpg ~ 0 + factor(cyl) * wt", "mpg ~ -1 + wt + factor(gear) + factor(am)", "mpg ~ factor(cyl) * factor(gear)", "mpg ~ factor(am) * factor(vs) * wt",
  "mpg ~ (factor(am) + wt):(hp + factor(vs))", "log(mpg) ~ log(wt) + sqrt(hp)", "log10(mpg) ~ log2(disp) + exp(am)", "log1p(mpg) ~ I(wt^2) + wt",
  "I(100/mpg) ~ I(hp/wt) + I(-qsec * 2 + drat)", "mpg ~ scale(wt) * scale(hp)", "scale(mpg) ~ scale(wt, scale = FALSE)", "mpg ~ poly(wt, 3)",
  "mpg ~ poly(wt, 2, raw = TRUE) + hp", "mpg ~ poly(hp, 2) * factor(am)", "mpg ~ ns(hp, df = 3)", "mpg ~ ns(log(disp), 2):factor(am)",
  "mpg ~ ns(wt, knots = c(2.5, 3.5), Boundary.knots = c(2, 5))", "mpg ~ wt + offset(0.1 * qsec)", "mpg ~ wt + hp + I(wt + hp)", "mpg ~ log(wt, 3) + hp"
)) whole("mtcars", formula)
for (formula in c("breaks ~ wool * tension", "breaks ~ tension + wool", "breaks ~ wool:tension", "breaks ~ 0 + wool:tension", "breaks ~ wool/tension", "log(breaks) ~ tension + wool:tension")) {
  for (name in c("warpbreaks", "unbalanced")) whole(name, formula)
}
whole("empty", "breaks ~ wool * tension")
whole("npk", "yield ~ block + N * P * K")
whole("npk", "yield ~ factor(block) + factor(N) * factor(P) * factor(K)")
whole("npk", "yield ~ factor(N):factor(P) + factor(N):factor(K)")
whole("airquality", "Ozone ~ Solar.R + Wind * Temp")
whole("airquality", "log(Ozone) ~ factor(Month) + scale(Solar.R) + ns(Temp, 3)")
whole("airquality", "Ozone ~ . - Solar.R")
whole("iris", "Sepal.Length ~ Species * Petal.Width")
whole("unused", "Sepal.Length ~ Species + Sepal.Width")
whole("states", "`Life Exp` ~ `HS Grad` + region + Murder")
whole("states", "Income ~ region + division")
whole("swiss", "Fertility ~ .")
whole("longley", "Employed ~ .")
whole("trees", "log(Volume) ~ log(Girth) + log(Height)")
whole("CO2", "uptake ~ Type * Treatment * log(conc)")
whole("ToothGrowth", "len ~ supp * dose", flags = c("--factor", "dose"), edit = function(d) transform(d, dose = factor(dose)))
whole("chickwts", "weight ~ feed", flags = c("--reference", "feed=soybean"), edit = function(d) transform(d, feed = relevel(feed, "soybean")))
whole("unbalanced", "breaks ~ wool * tension", coding = "sum")
whole("iris", "Petal.Length ~ 0 + Species * Sepal.Width", coding = "sum")
whole("mtcars", "mpg ~ factor(cyl) * hp", weights = "wt")
whole("states", "Income ~ region + Illiteracy", weights = "Population")
whole("airquality", "Wind ~ Temp + factor(Month)", weights = "Solar.R")
for (errors in paste0("hc", 0:3)) whole("unbalanced", "breaks ~ wool * tension", errors = errors)
whole("mtcars", "mpg ~ factor(cyl) + hp", weights = "wt", errors = "hc3")

# ptukey loses its digits in the tail, so the studentised range is integrated here.
range_tail <- function(q, k, df) {
  area <- function(f, from, to) integrate(f, from, to, rel.tol = 1e-11, abs.tol = 0)$value
  wider <- function(w) area(function(z) k * dnorm(z) * pnorm(z)^(k - 1) * -expm1((k - 1) * log1p(-pnorm(z - w) / pnorm(z))), -9, 9 + w)
  area(function(s) sapply(q * s, wider) * 2 * df * s * dchisq(df * s^2, df), 0, 3)
}

# emmeans subtracts the later level from the earlier, so its pairs are turned around.
marginal <- function(m, factor, by = NULL, adjust = "holm") with(m, {
  grid <- if (robust) emmeans(fit, factor, by = by, data = data, vcov. = covariance_of(fit)) else emmeans(fit, factor, by = by, data = data)
  means <- summary(grid)
  pairs <- summary(pairs(grid, adjust = adjust), infer = TRUE)
  json <- list(means = data.frame(estimate = means$emmean, std_error = means$SE, conf_low = means$lower.CL),
    pairs = data.frame(estimate = -pairs$estimate, std_error = pairs$SE, p_value = pairs$p.value))
  if (adjust == "tukey") {
    json$pairs$p_value <- mapply(range_tail, sqrt(2) * abs(pairs$t.ratio), nlevels(means[[1]]), pairs$df)
    stopifnot(abs(json$pairs$p_value - pairs$p.value) < 1e-8)
  }
  # qtukey has only four digits.
  if (adjust != "tukey") json$pairs$conf_low <- -pairs$upper.CL
  text <- paste(c(paste(factor, collapse = ":"), by), collapse = " | ")
  add_case(c(arguments, "--means", text, "--pairs", text, "--adjust", adjust), json)
})
marginal(model("unbalanced", "breaks ~ wool * tension"), "tension")
marginal(model("unbalanced", "breaks ~ wool * tension"), "tension", "wool", "tukey")
marginal(model("unbalanced", "breaks ~ wool * tension", coding = "sum", errors = "hc3"), c("wool", "tension"))
marginal(model("empty", "breaks ~ wool * tension"), "tension", adjust = "none")
marginal(model("mtcars", "mpg ~ factor(cyl) * log(wt) + poly(hp, 2)", weights = "drat"), "cyl")
marginal(model("mtcars", "mpg ~ factor(gear) + offset(0.5 * qsec)"), "gear")
marginal(model("chickwts", "weight ~ feed"), "feed", adjust = "tukey")
marginal(model("states", "Income ~ region/division"), "region")
marginal(model("CO2", "uptake ~ Type * Treatment * conc"), "Type", "Treatment")

with(model("unbalanced", "breaks ~ wool * tension"), {
  grid <- emmeans(fit, c("wool", "tension"))
  weights <- list(c(0.5, 0.5, -0.25, -0.25, -0.25, -0.25), c(1, -1, -1, 1, 0, 0))
  tests <- summary(contrast(grid, setNames(weights, c("a", "b"))))
  joint <- linearHypothesis(fit, do.call(rbind, weights) %*% grid@linfct)
  texts <- c("tension[H] - (tension[L] + tension[M]) / 2", "(wool[B]:tension[L] - wool[A]:tension[L]) - (wool[B]:tension[H] - wool[A]:tension[H])")
  add_case(c(arguments, rbind("--contrast", texts), "--joint"), list(contrasts = estimates(tests$estimate, tests$SE, tests$df), joint = list(statistic = joint$F[2], p_value = joint[["Pr(>F)"]][2])))
  comparison <- anova(lm(breaks ~ wool, data), fit)
  add_case(c(arguments, "--compare", "breaks ~ wool"), list(comparison = list(df = 4, sum_sq = comparison[["Sum of Sq"]][2], statistic = comparison$F[2], p_value = comparison[["Pr(>F)"]][2])))
})
with(model("unbalanced", "breaks ~ wool * tension", errors = "hc2"), {
  test <- linearHypothesis(fit, diag(6)[5:6, ], vcov. = covariance_of(fit))
  add_case(c(arguments, "--compare", "breaks ~ wool + tension"), list(comparison = list(df = 2, statistic = test$F[2])))
})

write_tsv(data.frame(wt = c(1, 3, 7, NA), hp = c(400, 120, 40, 100), cyl = c(8, 4, 6, 4), qsec = 15:18), "new_cars.tsv")
for (formula in c("mpg ~ wt + factor(cyl)", "mpg ~ poly(hp, 2) + ns(wt, 3) + offset(qsec)", "mpg ~ scale(wt) * hp")) with(model("mtcars", formula), {
  narrow <- predict(fit, data_of("new_cars"), interval = "confidence")
  wide <- predict(fit, data_of("new_cars"), interval = "prediction")
  add_case(c(arguments, "--predict", "new_cars.tsv"), list(predictions = data.frame(fitted = narrow[, 1], conf_low = narrow[, 2], pred_high = wide[, 3], row.names = NULL)))
})
for (m in list(model("mtcars", "mpg ~ wt + hp + factor(cyl)"), model("airquality", "Ozone ~ Wind + Temp + factor(Month)", weights = "Day"))) with(m, {
  diagnostics <- data.frame(row = as.integer(names(fitted(fit))), fitted = fitted(fit), residual = resid(fit), standardized = rstandard(fit), studentized = rstudent(fit),
    leverage = hatvalues(fit), cooks_distance = cooks.distance(fit), normal_quantile = qqnorm(rstandard(fit), plot.it = FALSE)$x)
  add_case(arguments, tables = list(diagnostics.tsv = diagnostics, variance_inflation.tsv = data.frame(term = rownames(vif(fit)), vif = vif(fit)[, 1])))
})

t_case <- function(arguments, test) add_case(c("ttest", arguments), list(statistic = test$statistic[[1]], df = test$parameter[[1]], p_value = test$p.value, std_error = test$stderr, conf_low = test$conf.int[1], conf_high = test$conf.int[2]))
with(sleep, {
  t_case(c("sleep.tsv", "extra ~ group"), t.test(extra[group == 2], extra[group == 1]))
  t_case(c("sleep.tsv", "extra ~ group", "--paired-by", "ID"), t.test(extra[group == 2], extra[group == 1], paired = TRUE))
  t_case(c("sleep.tsv", "extra ~ 1", "--mu", "-1", "--alpha", "0.01"), t.test(extra, mu = -1, conf.level = 0.99))
})
with(mtcars, t_case(c("mtcars.tsv", "log2(mpg) ~ am", "--equal-var", "--reference", "am=1"), t.test(log2(mpg[am == 0]), log2(mpg[am == 1]), var.equal = TRUE)))
write_cases(c("emmeans", "car", "sandwich"))

t <- expand.grid(t = c(1e-8, 0.3, 1, 1.7, 2.5, 4, 10, 38, 200, 1e6), df = c(0.5, 1, 2.5, 10, 99, 101, 1e3, 2e4, 1e7, 1e10))
f <- expand.grid(f = c(1e-6, 0.2, 1, 3, 50, 400), df1 = c(1, 2, 7, 200), df2 = c(1, 12.5, 1e3, 1e7, Inf))
# Here pf is wrong in the seventh digit.
f <- subset(f, !(f == 400 & df1 == 7 & df2 == 1e7))
p <- expand.grid(p = c(0.4, 0.025, 1e-6, 1e-40), df = c(1, 3.3, 30, 1e3, 1e7, Inf))
x <- c(1e-3, 0.4, 1, 7.5, 40, 1e5)
write_tsv(rbind(
  with(t, data.frame(name = "t_ln_upper", x = t, a = df, b = NA, value = pt(t, df, lower.tail = FALSE, log.p = TRUE))),
  with(f, data.frame(name = "f_ln_upper", x = f, a = df1, b = df2, value = pf(f, df1, df2, lower.tail = FALSE, log.p = TRUE))),
  with(p, data.frame(name = "t_upper_quantile", x = p, a = df, b = NA, value = qt(p, df, lower.tail = FALSE))),
  data.frame(name = "normal_ln_upper", x = c(-9, -1, 0.5, 8, 31, 500), a = NA, b = NA, value = pnorm(c(-9, -1, 0.5, 8, 31, 500), lower.tail = FALSE, log.p = TRUE)),
  data.frame(name = "normal_quantile", x = c(1e-30, 1e-5, 0.3, 0.99), a = NA, b = NA, value = qnorm(c(1e-30, 1e-5, 0.3, 0.99))),
  data.frame(name = "trigamma", x, a = NA, b = NA, value = trigamma(x)),
  data.frame(name = "digamma", x, a = NA, b = NA, value = digamma(x))
), "distributions.tsv")
