size: 1
encoding: [ordinal]
steps:
  - make: sklearn.dummy.DummyClassifier
