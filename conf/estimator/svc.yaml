model:
  _target_: sklearn.svm.SVC
encoding: standard
space:
  kernel: [rbf, poly]
  C: {low: 0.03, high: 1000.0, log: true}
  gamma: {low: 0.0001, high: 1.0, log: true}
  degree: {values: [2, 3], when: {kernel: [poly]}}
  coef0: {low: 0.0, high: 2.0, when: {kernel: [poly]}}
