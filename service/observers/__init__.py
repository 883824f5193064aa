"""What hears of the answers: the metrics, the shadow and the logs."""
