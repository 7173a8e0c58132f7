# @package _global_
# The paper's grid, with dyadic_boosting as a twelfth approach.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      split.pairs: 25,50,125
      approach: >-
        dyadic_boosting, dyad_ranking, dyadic_feature_regression, per_algorithm_regression,
        alors_regression, alors_ndcg, 1-nn, 2-nn, average_performance, average_rank, oracle, random
