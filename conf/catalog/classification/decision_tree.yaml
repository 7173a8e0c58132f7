size: 60
encoding: [ordinal, standard]
steps:
  - make: sklearn.tree.DecisionTreeClassifier
    fixed: {criterion: entropy}
    space:
      ccp_alpha: {low: 0.0002, high: 0.05, log: true}
      min_samples_leaf: {low: 1, high: 50, log: true, integer: true}
