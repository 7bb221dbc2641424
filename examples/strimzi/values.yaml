strimziVersion: 1.2.0
brokers: 3
