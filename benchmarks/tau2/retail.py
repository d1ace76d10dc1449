"""tau2-bench's retail domain, by Sierra Research (MIT). Its tasks, tools and data come from inspect-evals."""

import gzip
import inspect
import json
from contextlib import suppress

from inspect_ai.tool import ToolError
from inspect_ai.util import Store
from inspect_evals.tau2.data_model.tasks import Task
from inspect_evals.tau2.retail.data_model import RetailDB
from inspect_evals.tau2.retail.RetailAgentTools import RetailAgentTools
from inspect_evals.tau2.retail.tools import all_retail_tools
from inspect_evals.tau2.utils import TAU2_DATA_DIR

from agentroute import Agent, Context, Tool
from agentroute_harness import Case, Outcome, SimulatedUser, Suite, Verdict, checks

DATA = TAU2_DATA_DIR / "domains/retail"
DATABASE = gzip.decompress((DATA / "db.json.gz").read_bytes())
TASKS = [Task.model_validate(task) for task in json.loads((DATA / "tasks.json").read_bytes())]


def fresh_shop() -> RetailAgentTools:
    return RetailAgentTools(store=Store(), db=RetailDB.model_validate_json(DATABASE), initialized=True)


def as_tool(make_theirs) -> Tool:
    """Their tool's name, description and arguments, acting on the case's own shop."""
    name, theirs = make_theirs.__name__, make_theirs()
    if not hasattr(RetailAgentTools, name):  # It needs no database.
        return Tool(theirs, name=name, on_error="report")

    async def ours(*arguments, ctx: Context):
        return getattr(ctx.deps, name)(**inspect.signature(theirs).bind(*arguments).arguments)

    context = inspect.signature(ours).parameters["ctx"]
    ours.__signature__ = inspect.Signature([*inspect.signature(theirs).parameters.values(), context])
    ours.__doc__ = theirs.__doc__
    return Tool(ours, name=name, on_error="report")


def database_is_right(outcome: Outcome) -> Verdict:
    """The database is as the task's reference actions would leave it."""
    wanted = fresh_shop()
    for action in outcome.case.data["actions"]:
        if hasattr(wanted, action.name):
            with suppress(ToolError):  # Some reference actions are attempts that the shop refuses.
                getattr(wanted, action.name)(**action.arguments)
    is_right = outcome.deps.db == wanted.db
    return Verdict(is_right, "" if is_right else "the database is not as the reference actions leave it")


def as_case(task: Task) -> Case:
    criteria = task.evaluation_criteria
    must_say = [checks.Contains(criteria.communicate_info)] if criteria.communicate_info else []
    return Case(task.id, str(task.user_scenario), checks=must_say, data={"actions": criteria.actions or []})


policy, tools = (DATA / "policy.txt").read_text("utf-8"), list(map(as_tool, all_retail_tools))
suite = Suite(
    "tau2-retail",
    target=Agent("retail", model="claude-sonnet-5.5", instructions=policy, tools=tools, max_turns=30),
    cases=map(as_case, TASKS),
    user=SimulatedUser("claude-haiku-5.5", max_turns=30),
    deps=lambda case: fresh_shop(),
    checks=[database_is_right],
)
