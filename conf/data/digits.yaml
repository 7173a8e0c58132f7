name: digits
loader:
  _target_: sklearn.datasets.load_digits
target: target
drop: []
types: null
