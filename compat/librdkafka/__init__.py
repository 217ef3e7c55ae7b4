"""Makes every call that confluent-kafka offers, and prints one result for each. README.md says how they are judged."""
