# Every child must be synced, healthy and free of errors before the next wave starts.
auto: true
defaults:
  timeout: 30m
