# Every child must be synced, healthy and free of errors before the next wave starts.
auto: true
# A child gets a new commit only when its wave is reached.
pin: true
defaults:
  timeout: 30m
