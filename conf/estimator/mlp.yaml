model:
  _target_: sklearn.neural_network.MLPClassifier
encoding: standard
space:
  hidden_layer_sizes: [[32], [64], [128], [64, 64], [128, 128]]
  learning_rate_init: {low: 0.0003, high: 0.02, log: true}
  alpha: {low: 0.0001, high: 10.0, log: true}
  max_iter: {low: 20, high: 200, log: true, integer: true}
