size: 12
encoding: [standard]
steps:
  - make: sklearn.feature_selection.SelectKBest
    fixed: {k: 1}
  - make: sklearn.tree.DecisionTreeClassifier
    space:
      min_samples_leaf: {low: 3, high: 100, log: true, integer: true}
