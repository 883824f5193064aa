from ..names import unnamed as unnamed  # TRANSITIONAL
