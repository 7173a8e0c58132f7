size: 30
encoding: [standard, quantile]
steps:
  - make: sklearn.feature_selection.SelectKBest
    space:
      k: {low: 2, high: 10, log: true, integer: true}
  - make: sklearn.preprocessing.KBinsDiscretizer
    fixed: {encode: ordinal, strategy: uniform}
    space:
      n_bins: {low: 2, high: 8, log: true, integer: true}
  - make: sklearn.tree.DecisionTreeClassifier
    fixed: {min_samples_leaf: 3}
