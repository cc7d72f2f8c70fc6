"""Telling groups of viewers apart: the estimators, their calibration and their validation.

All methods share these steps.

- Prefixes. Trials are cut at 0.5, 1, 2, 3, 5, 8, 12, 20, 30 s and so on, up to the first cut that nine in ten end
  before. Sequences without times are cut at numbers of fixations.
- Calibration. Inner folds give each training trial a held-out score. At each cut, a scale and offsets turn it into
  probabilities, and live scoring interpolates. Groups weigh equally, as do the participants within a group.
- Pooling. A participant's score adds their trials' log probabilities, and divides by 1 + (n − 1)ρ. Here ρ is the
  correlation between a person's held-out errors, and at least 0.1.
- Repeats. The verdict rests on each participant's mean held-out score over several dealings of the folds. Their number
  doubles until the result is three standard errors from the bar. The first dealing fits everything afresh in each fold,
  and goes through the live scorer. Later ones may reuse what was found without labels.
- The test shuffles labels against the held-out scores, without training again. Either of two participants helps to
  train the model that judges the other, which doubles the variance of a linear learner's AUC under chance. So the
  chance distribution and the intervals are widened by √2. That is an approximation, and `permutations` is exact.
"""
