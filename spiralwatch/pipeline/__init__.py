"""The one pipeline that Kafka, HTTP and `analyze` all call: classify, detect, and commit once."""

from spiralwatch.pipeline.pipeline import Origin, Pipeline, Receipt, Rejection

__all__ = ["Origin", "Pipeline", "Receipt", "Rejection"]
