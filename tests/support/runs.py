"""Short ways to read the answer of a task that ran nodes."""


def by_name(data):
    return {result["node"]["name"]: result for result in data["results"]}


def statuses(data):
    return {name: result["status"] for name, result in by_name(data).items()}


def only(data):
    (result,) = data["results"]
    return result


def messages(data):
    return [record["message"] for record in data["logs"]]
