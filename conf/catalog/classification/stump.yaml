size: 4
encoding: [ordinal, standard]
steps:
  - make: sklearn.tree.DecisionTreeClassifier
    fixed: {max_depth: 1}
    space:
      criterion: [gini, entropy]
