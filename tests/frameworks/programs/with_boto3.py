import sys
from functools import cache

import boto3

from . import WEATHER_TOOL, get_weather

SPEC = {
    "name": WEATHER_TOOL["name"],
    "description": WEATHER_TOOL["description"],
    "inputSchema": {"json": WEATHER_TOOL["parameters"]},
}


@cache
def client():
    return boto3.Session().client("bedrock-runtime")


def ask(instructions, question):
    messages = [{"role": "user", "content": [{"text": question}]}]
    while True:
        response = client().converse(
            modelId="amazon.nova-lite-v1:0",
            system=[{"text": instructions}],
            messages=messages,
            toolConfig={"tools": [{"toolSpec": SPEC}]},
        )
        messages.append(message := response["output"]["message"])
        if response["stopReason"] != "tool_use":
            return message["content"][0]["text"]
        uses = [block["toolUse"] for block in message["content"] if "toolUse" in block]
        results = [
            {"toolUseId": use["toolUseId"], "content": [{"text": get_weather(**use["input"])}]}
            for use in uses
        ]
        messages.append({"role": "user", "content": [{"toolResult": result} for result in results]})


if __name__ == "__main__":
    print(ask(*sys.argv[1:]))
