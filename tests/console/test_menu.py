import re


def menu_of(response):
    return {group["title"]: group["items"] for group in response.context["sidebar_navigation"]}


def test_every_page_has_the_title_that_the_menu_gives_it_and_is_the_one_marked(client, root):
    client.force_login(root)
    menu = menu_of(client.get("/admin/"))
    del menu["Records"]
    for item in (each for items in menu.values() for each in items):
        response = client.get(item["link"])
        trail = re.findall(r'class="min-w-0 truncate">(.*?)<', response.text)
        title = re.search(r"<title>\s*(.*?) \|", response.text)[1]
        marked = [each["title"] for items in menu_of(response).values() for each in items if each["active"]]
        assert (trail, title, marked) == ([item["title"]], item["title"], [item["title"]])


def test_only_the_group_of_the_present_page_is_unfolded(staff):
    def unfolded(path):
        return re.findall(r"<details open><summary>(\w+)", staff.get(path).text)

    assert unfolded("/admin/") == unfolded("/admin/agents/question/waiting/") == []
    assert unfolded("/admin/agents/skill/add/") == ["Knowledge"]
