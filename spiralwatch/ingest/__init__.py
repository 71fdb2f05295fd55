"""The ways in: Kafka, files, and one module per outside source."""
