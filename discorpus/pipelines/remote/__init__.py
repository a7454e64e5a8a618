"""Files behind URLs. Libraries for the network are imported only once a URL is met."""
