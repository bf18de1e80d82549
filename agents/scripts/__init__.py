"""Python in which tools are functions. `agents.runtime.scripts` takes its calls through the gate."""
