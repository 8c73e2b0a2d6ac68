class MyAgent:
    def act(self, observation, task, history):
        # Show observation.screenshot and task.instruction to your model here.
        if observation.message:  # the gate's refusal
            return {"type": "give_up", "answer": "I can't find the setting."}
        return {"type": "done"}
