size: 50
encoding: [ordinal, standard]
steps:
  - make: sklearn.tree.DecisionTreeClassifier
    space:
      max_depth: {low: 2, high: 16, log: true, integer: true}
      ccp_alpha: {low: 0.0001, high: 0.02, log: true}
      min_samples_leaf: {low: 2, high: 30, log: true, integer: true}
