strimziVersion: 0.47.0
brokers: 3
