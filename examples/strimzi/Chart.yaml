apiVersion: v2
name: kafka-root
version: 1.0.0
description: One sync installs Strimzi and then a Kafka, on an empty cluster
