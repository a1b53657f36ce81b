"""What differs between tasks, one file a task."""

from spacy_taskoov.errors import check_choice
from spacy_taskoov.tasks.morph import MORPH
from spacy_taskoov.tasks.ner import NER
from spacy_taskoov.tasks.pos import POS
from spacy_taskoov.tasks.spans import SPANS
from spacy_taskoov.tasks.task import Task

TASKS = {task.name: task for task in (NER, POS, MORPH, SPANS)}


def get_task(name: str) -> Task:
    check_choice("task", name, TASKS)
    return TASKS[name]
