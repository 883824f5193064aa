"""The Open Inference Protocol over gRPC. Only `--grpc-port` loads this, and needs its extra."""
