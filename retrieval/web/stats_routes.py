from ninja import Router

api, pages = Router(), Router()
