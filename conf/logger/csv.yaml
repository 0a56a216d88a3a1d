# Every run writes metrics.csv. The other loggers come on top of it.
{}
