"""`metatron view`: the simulation, its picture in a browser, and the controls."""
