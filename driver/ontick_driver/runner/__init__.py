"""Running one attempt of one run.

`attempt` prepares it, `graph` puts its steps in order, `step` tries each one, and `process` starts and watches a try's
process. They tell the driver's loop what happened through `reports`, and never write to the ledger.
"""
