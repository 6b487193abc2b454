"""Rule syntax, least-frequent-trigram plans, their evaluator, and generated searches."""
