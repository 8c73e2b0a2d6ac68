from donegate.desktops import Completed, Observation


class Blank:
    async def reset(self):
        pass

    async def observe(self):
        return Observation(b"", (1, 1))

    async def run(self, command, shell=False):
        return Completed(0, "yes")
