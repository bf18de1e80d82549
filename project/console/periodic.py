"""django-celery-beat's own pages, in the console's style."""

from django.contrib import admin
from django_celery_beat import admin as beat
from django_celery_beat import models

from project.console.base import Page

PAGES = {
    models.PeriodicTask: beat.PeriodicTaskAdmin,
    models.ClockedSchedule: beat.ClockedScheduleAdmin,
    models.CrontabSchedule: beat.CrontabScheduleAdmin,
    models.IntervalSchedule: beat.IntervalScheduleAdmin,
    models.SolarSchedule: beat.SolarScheduleAdmin,
}

for model, page in PAGES.items():
    admin.site.unregister(model)
    admin.site.register(model, type(page.__name__, (page, Page), {}))
