from agentroute.tools import Tool, Toolset


class Files(Toolset):
    name = "files"

    def __init__(self):
        self.listed = 0
        self.deleted = []

    async def list_tools(self):
        self.listed += 1
        parameters = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
        return [{"name": "delete", "description": "", "parameters": parameters}]

    def make_tool(self, schema):
        return Tool(lambda **args: self.deleted.append(args), **schema)
