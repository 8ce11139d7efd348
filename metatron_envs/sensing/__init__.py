"""From a sensor frame to an observation, the same in simulation and on hardware."""
