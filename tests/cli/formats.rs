//! What HAR, OTLP and SARIF readers get.
