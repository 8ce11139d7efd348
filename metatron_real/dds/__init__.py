"""What crosses the cable: message layouts, channels and services."""
