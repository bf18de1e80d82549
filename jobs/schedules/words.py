from cron_descriptor import Options, get_description


def in_words(fields: list[str], either_day: bool = False) -> str:
    minute, hour, day, month, weekday, *second = fields
    if not either_day:
        options = Options()
        options.use_24hour_time_format, options.locale_code = True, "en_US"
        return str(get_description(" ".join([*second, minute, hour, day, month, weekday]), options))
    # cron-descriptor would read as if both days had to match.
    by_day, by_weekday = (
        in_words([minute, hour, d, month, w, *second]) for d, w in [(day, "*"), ("*", weekday)]
    )
    return f"{by_day}; and {by_weekday[0].lower()}{by_weekday[1:].replace('only on', 'on')}"
