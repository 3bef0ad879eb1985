"""The REST API. The functions' names and docstrings are its OpenAPI description."""

from fastapi import APIRouter

from . import cues, general, jobs, plans
from .service import problems

api = APIRouter(prefix="/api", responses=problems(401, 403, 413, 422, 507))
for router in (general.api, jobs.api, jobs.one_job, plans.one_job, cues.one_job):
    api.include_router(router)
