"""A stand-in G1 on the loopback interface, for rehearsals and tests."""
