"""When is there enough data to stop?"""

from samplesize_power.sequential.decision import InterimDecision
from samplesize_power.sequential.design import GroupSequential
from samplesize_power.sequential.evaluation import EvaluationDecision, StagedEvaluation
from samplesize_power.sequential.plan import SequentialPlan

__all__ = [
    "EvaluationDecision",
    "GroupSequential",
    "InterimDecision",
    "SequentialPlan",
    "StagedEvaluation",
]
